# The target's modules may need a newer GLib than the one that is shipped.
recipes:
  - name: gio
    reason: GIO loads TLS and the settings store as modules
    when: libgio-2.0.so*
    parts:
      - &modules
        name: modules
        stated: /**/gio/modules
        from: "{here}/gio/modules"
        only: [libgiognutls.so, libgioopenssl.so, libgioenvironmentproxy.so, libdconfsettings.so]
        to: gio-modules
      - {<<: *modules, name: desktop, only: "*.so", optional: "proxy settings and remote files, which need the desktop's own services"}
    environment:
      - {name: GIO_MODULE_DIR, value: "{modules}"}
