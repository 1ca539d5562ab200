# Themes and input methods are the desktop's, and stay with the target.
recipes:
  - name: gtk3
    reason: GTK aborts without its settings schemas, and draws with an icon theme
    when: libgtk-3.so*
    parts:
      - name: schemas
        from: "{prefix}/share/glib-2.0/schemas"
        only: gschemas.compiled
        to: share/glib-2.0/schemas
        made_from: org.gtk.Settings.FileChooser.gschema.xml
      - {name: icons, from: "{prefix}/share/icons", only: [hicolor/index.theme, "Adwaita/{index.theme,16x16,scalable,symbolic}"], to: share/icons}
      - name: large-icons
        from: "{prefix}/share/icons"
        only: Adwaita
        skip: icon-theme.cache
        to: share/icons
        optional: cursors, and the same icons in more sizes
      - {name: printing, from: "{here}/gtk-3.0/3.*", only: printbackends/*.so}
    environment:
      - {name: XDG_DATA_DIRS, value: "/usr/local/share:/usr/share:{schemas}/../..:{icons}/..", mode: append, in: [libglib-2.0.so*, libgio-2.0.so*, libgtk-3.so*]}
      - {name: GTK_PATH, value: "{printing}", mode: append}
