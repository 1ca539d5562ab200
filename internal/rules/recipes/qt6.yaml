# A qt6.conf in bin would redirect every other Qt program there, so programs move to the
# private directory with it. Those that cannot move get the variables.
recipes:
  - name: qt6
    reason: Qt loads its window system, image formats and drivers as plugins
    when: [libQt6Gui.so*, QtGui.framework/Versions/A/*, libQt6Network.so*, QtNetwork.framework/Versions/A/*, libQt6Sql.so*, QtSql.framework/Versions/A/*, libQt6PrintSupport.so*, QtPrintSupport.framework/Versions/A/*, libQt6Multimedia.so*, QtMultimedia.framework/Versions/A/*, libQt6Qml.so*, QtQml.framework/Versions/A/*]
    parts:
      - &plugins
        name: gui
        when: [libQt6Gui.so*, QtGui.framework/Versions/A/*]
        from: ["{here}/qt6/plugins", "{prefix}/lib/qt6/plugins", "{prefix}/plugins", "{prefix}/share/qt/plugins"]
        to: qt6/plugins
        in_app: PlugIns
        only: ["platforms/libq{xcb,wayland*,offscreen,minimal,cocoa}.*", xcbglintegrations, wayland-*, platforminputcontexts, imageformats, iconengines, styles/libqmacstyle.*, platformthemes/*xdgdesktopportal*]
        # These would bring in all of Qt Quick, and a PDF renderer.
        skip: ["*virtualkeyboard*", libqpdf.*, wayland-*-server]
      - <<: *plugins
        name: embedded
        only: [platforms, egldeviceintegrations, generic]
        optional: only for devices without a window system
      - {<<: *plugins, name: network, when: [libQt6Network.so*, QtNetwork.framework/Versions/A/*], only: [tls, bearer, networkinformation]}
      # Qt opens OpenSSL by name, and has no TLS without it.
      - {name: openssl, when: libQt6Network.so*, from: "{here}", only: [libssl.so.3, libssl.so.1.1], to: .}
      - {<<: *plugins, name: sql, when: [libQt6Sql.so*, QtSql.framework/Versions/A/*], only: sqldrivers}
      - {<<: *plugins, name: printing, when: [libQt6PrintSupport.so*, QtPrintSupport.framework/Versions/A/*], only: printsupport}
      - {<<: *plugins, name: multimedia, when: [libQt6Multimedia.so*, QtMultimedia.framework/Versions/A/*], only: [multimedia, mediaservice, audio, playlistformats]}
      - {<<: *plugins, name: plugins, when: [], only: "**", optional: "styles, tools and the plugins of other Qt modules"}
      - {name: qml, when: [libQt6Qml.so*, QtQml.framework/Versions/A/*], from: ["{here}/qt6/qml", "{prefix}/lib/qt6/qml", "{prefix}/qml", "{prefix}/share/qt/qml"], skip: [designer, "*.qmltypes"], to: qt6/qml}
      - name: translations
        from: ["{prefix}/share/qt6/translations", "{prefix}/translations"]
        to: qt6/translations
        optional: only for programs that load Qt's own translations
    write:
      - file: qt6.conf
        beside_program: true
        in_app: Resources/qt.conf
        text: |
          [Paths]
          Plugins = {plugins}
          QmlImports = {qml}
          Translations = {translations}
    environment:
      - {name: QT_PLUGIN_PATH, value: "{plugins}", mode: append, in: libQt6Core.so*}
      - {name: QML_IMPORT_PATH, value: "{qml}", mode: append, in: libQt6Qml.so*}
