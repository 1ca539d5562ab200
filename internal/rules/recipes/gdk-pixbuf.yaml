recipes:
  - name: gdk-pixbuf
    reason: gdk-pixbuf loads a module for most image formats, and picks it by MIME type
    when: libgdk_pixbuf-2.0.so*
    parts:
      - name: loaders
        from: "{here}/gdk-pixbuf-2.0/2.*"
        holds: loaders.cache
        only: [loaders.cache, loaders/*.so]
        to: gdk-pixbuf
        made_from: loaders/libpixbufloader-*.so
        # libgmodule makes the dlopen call. The first slash keeps a relocatable build
        # from putting its prefix in front.
        rewrite:
          - {in: loaders.cache, pattern: '(?m)^"[^"]*/loaders/', text: '"/$ORIGIN/{loaders}/loaders/', relative_to: libgmodule-2.0.so*}
          - {in: loaders.cache, pattern: '(?m)^#.*\n', text: ""}
      # Even the built-in PNG loader is not chosen without this.
      - {name: mime, from: "{prefix}/share/mime", only: mime.cache, to: share/mime, made_from: packages/freedesktop.org.xml}
    environment:
      - {name: GDK_PIXBUF_MODULE_FILE, value: "{loaders}/loaders.cache"}
      # The target's directories come first. They are the default, which setting the variable turns off.
      - {name: XDG_DATA_DIRS, value: "/usr/local/share:/usr/share:{mime}/..", mode: append, in: [libglib-2.0.so*, libgio-2.0.so*, libgtk-3.so*]}
