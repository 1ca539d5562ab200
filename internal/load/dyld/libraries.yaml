# Well-known libraries of macOS, assumed to exist when no SDK is given. "since" is
# the first release to have them; 10.0 stands for every release from 10.9 on.
# "libraries" are absolute or below /usr/lib, and "frameworks" are in
# /System/Library/Frameworks. "symbols" are prefixes of their exports. The entries
# are model-labelled, and were not derived from an SDK.

- since: "10.0"
  reason: the C library, threads and system calls, which every process loads
  libraries: [libSystem.B.dylib, libSystem.dylib, libc.dylib, libm.dylib, libdl.dylib, libpthread.dylib]
  symbols: [dyld_stub_binder]

- since: "10.0"
  reason: the C++ runtime of macOS
  libraries: [libc++.1.dylib, libc++.dylib, libc++abi.dylib]
  symbols: [__Znw, __Zna, __Zdl, __Zda, ___cxa_, ___gxx_personality, __ZTVN10__cxxabiv1, __ZNSt, __ZNKSt, __ZSt, __ZTISt, __ZTSSt, __ZTVSt]

- since: "10.0"
  reason: the C++ runtime from before libc++, kept for old programs
  libraries: [libstdc++.6.dylib]

- since: "10.0"
  reason: the Objective-C runtime
  libraries: [libobjc.A.dylib, libobjc.dylib]
  symbols: [_objc_, __objc_]

- since: "10.0"
  reason: an open source library that macOS ships
  libraries:
    - libz.1.dylib
    - libz.dylib
    - libbz2.1.0.dylib
    - liblzma.5.dylib
    - libarchive.2.dylib
    - libiconv.2.dylib
    - libcharset.1.dylib
    - libicucore.A.dylib
    - libresolv.9.dylib
    - libcurl.4.dylib
    - libsqlite3.dylib
    - libxml2.2.dylib
    - libxslt.1.dylib
    - libexslt.0.dylib
    - libexpat.1.dylib
    - libedit.3.dylib
    - libncurses.5.4.dylib
    - libform.5.4.dylib
    - libmenu.5.4.dylib
    - libpanel.5.4.dylib
    - libffi.dylib
    - libpcap.A.dylib
    - libpam.2.dylib
    - libsasl2.2.dylib
    - libcups.2.dylib
    - libtidy.A.dylib

- since: "10.0"
  reason: a utility library of macOS
  libraries: [libutil.dylib, libbsm.0.dylib, libxar.1.dylib, libsandbox.1.dylib]

- since: "10.0"
  reason: a basic framework of macOS
  frameworks:
    - CoreFoundation
    - Foundation
    - CoreServices
    - CoreData
    - CFNetwork
    - Security
    - SecurityFoundation
    - ServiceManagement
    - SystemConfiguration
    - IOKit
    - DiskArbitration
    - DirectoryService
    - OpenDirectory
    - Kerberos
    - GSS
    - LDAP
    - PCSC
    - CoreWLAN
    - CoreLocation
    - IOBluetooth
    - ForceFeedback
    - JavaScriptCore

- since: "10.0"
  reason: a user interface or graphics framework of macOS
  frameworks:
    - AppKit
    - Cocoa
    - Carbon
    - ApplicationServices
    - CoreGraphics
    - CoreText
    - ImageIO
    - IOSurface
    - OpenGL
    - GLUT
    - Quartz
    - QuartzCore
    - QuickLook
    - WebKit

- since: "10.0"
  reason: a media or computing framework of macOS
  frameworks:
    - Accelerate
    - OpenCL
    - OpenAL
    - AudioToolbox
    - AudioUnit
    - CoreAudio
    - CoreMIDI
    - AVFoundation
    - CoreMedia
    - CoreMediaIO
    - CoreVideo
    - VideoToolbox

- since: "10.0"
  reason: a part of OpenGL or Accelerate that builds often link by its own path
  libraries:
    - /System/Library/Frameworks/OpenGL.framework/Versions/A/Libraries/libGL.dylib
    - /System/Library/Frameworks/OpenGL.framework/Versions/A/Libraries/libGLU.dylib
    - /System/Library/Frameworks/Accelerate.framework/Versions/A/Frameworks/vecLib.framework/Versions/A/libBLAS.dylib
    - /System/Library/Frameworks/Accelerate.framework/Versions/A/Frameworks/vecLib.framework/Versions/A/libLAPACK.dylib

- since: "10.9"
  reason: added in OS X Mavericks
  frameworks: [AVKit, GameController, MapKit, SpriteKit]

- since: "10.10"
  reason: added in OS X Yosemite
  frameworks: [CoreBluetooth, CryptoTokenKit, Hypervisor, LocalAuthentication, vmnet]

- since: "10.11"
  reason: added in OS X El Capitan
  libraries: [libcompression.dylib]
  frameworks: [Metal, MetalKit, ModelIO, CoreImage, Contacts, NetworkExtension]

- since: "10.13"
  reason: added in macOS High Sierra
  frameworks: [MetalPerformanceShaders, CoreML, Vision, ColorSync]

- since: "10.14"
  reason: added in macOS Mojave
  frameworks: [Network, NaturalLanguage, UserNotifications]

- since: "10.14.4"
  reason: the Swift runtime, part of macOS since Swift 5
  installable: true
  libraries:
    - swift/libswiftCore.dylib
    - swift/libswiftDarwin.dylib
    - swift/libswiftDispatch.dylib
    - swift/libswiftFoundation.dylib
    - swift/libswiftCoreFoundation.dylib
    - swift/libswiftCoreGraphics.dylib
    - swift/libswiftObjectiveC.dylib
    - swift/libswiftIOKit.dylib
    - swift/libswiftMetal.dylib
    - swift/libswiftXPC.dylib
    - swift/libswiftos.dylib

- since: "10.15"
  reason: added in macOS Catalina
  libraries: [libEndpointSecurity.dylib]
  frameworks: [AuthenticationServices, Combine, CoreHaptics, CryptoKit, OSLog, Speech, SwiftUI, SystemExtensions]

- since: "11"
  reason: added in macOS Big Sur
  frameworks: [MetalPerformanceShadersGraph, MLCompute, UniformTypeIdentifiers, Virtualization]

- since: "12"
  reason: the Swift concurrency runtime, which programs for earlier releases carry with them
  libraries: [swift/libswift_Concurrency.dylib]

- since: "12.3"
  reason: added in an update of macOS Monterey
  frameworks: [ScreenCaptureKit]

- since: "13"
  reason: added in macOS Ventura
  libraries: [swift/libswift_StringProcessing.dylib]
  frameworks: [MetalFX, AppIntents]

- since: "26"
  reason: part of the Swift 6.2 runtime, which programs for earlier releases carry with them
  libraries: [swift/libswiftCompatibilitySpan.dylib]

- since: "26.2"
  reason: RDMA over Thunderbolt, which came with an update of macOS Tahoe
  libraries: [librdma.dylib]
  symbols: [_ibv_]
