# A qt.conf in bin would redirect every other Qt program there, so programs move to the
# private directory with it. Those that cannot move get the variables.
recipes:
  - name: qt5
    reason: Qt loads its window system, image formats and drivers as plugins
    when: [libQt5Gui.so*, QtGui.framework/Versions/5/*, libQt5Network.so*, QtNetwork.framework/Versions/5/*, libQt5Sql.so*, QtSql.framework/Versions/5/*, libQt5PrintSupport.so*, QtPrintSupport.framework/Versions/5/*, libQt5Multimedia.so*, QtMultimedia.framework/Versions/5/*, libQt5Qml.so*, QtQml.framework/Versions/5/*]
    parts:
      - &plugins
        name: gui
        when: [libQt5Gui.so*, QtGui.framework/Versions/5/*]
        from: ["{here}/qt5/plugins", "{prefix}/lib/qt5/plugins", "{prefix}/plugins", "{prefix}/share/qt/plugins", "{here}/qt/plugins"]
        to: qt5/plugins
        in_app: PlugIns
        only: ["platforms/libq{xcb,wayland*,offscreen,minimal,cocoa}.*", xcbglintegrations, wayland-*, platforminputcontexts, imageformats, iconengines, styles/libqmacstyle.*, platformthemes/*xdgdesktopportal*]
        # These would bring in all of Qt Quick, and a PDF renderer.
        skip: ["*virtualkeyboard*", libqpdf.*, wayland-*-server]
      - <<: *plugins
        name: embedded
        only: [platforms, egldeviceintegrations, generic]
        optional: only for devices without a window system
      - {<<: *plugins, name: network, when: [libQt5Network.so*, QtNetwork.framework/Versions/5/*], only: [tls, bearer, networkinformation]}
      # Qt opens OpenSSL by name, and has no TLS without it.
      - {name: openssl, when: libQt5Network.so*, from: "{here}", only: [libssl.so.3, libssl.so.1.1], to: .}
      - {<<: *plugins, name: sql, when: [libQt5Sql.so*, QtSql.framework/Versions/5/*], only: sqldrivers}
      - {<<: *plugins, name: printing, when: [libQt5PrintSupport.so*, QtPrintSupport.framework/Versions/5/*], only: printsupport}
      - {<<: *plugins, name: multimedia, when: [libQt5Multimedia.so*, QtMultimedia.framework/Versions/5/*], only: [multimedia, mediaservice, audio, playlistformats]}
      - {<<: *plugins, name: plugins, when: [], only: "**", optional: "styles, tools and the plugins of other Qt modules"}
      - {name: qml, when: [libQt5Qml.so*, QtQml.framework/Versions/5/*], from: ["{here}/qt5/qml", "{prefix}/lib/qt5/qml", "{prefix}/qml", "{prefix}/share/qt/qml"], skip: [designer, "*.qmltypes"], to: qt5/qml}
      - name: translations
        from: ["{prefix}/share/qt5/translations", "{prefix}/translations"]
        to: qt5/translations
        optional: only for programs that load Qt's own translations
    write:
      - file: qt.conf
        beside_program: true
        in_app: Resources/qt.conf
        text: |
          [Paths]
          Plugins = {plugins}
          Qml2Imports = {qml}
          Translations = {translations}
    environment:
      - {name: QT_PLUGIN_PATH, value: "{plugins}", mode: append, in: libQt5Core.so*}
      - {name: QML2_IMPORT_PATH, value: "{qml}", mode: append, in: libQt5Qml.so*}
