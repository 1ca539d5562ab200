# Without a coder, ImageMagick exits 0 and writes the input's format under the output's
# name. Without policy.xml it loses the distribution's security policy.
recipes:
  - name: imagemagick
    reason: ImageMagick loads a coder for each image format, and reads its policy
    when: libMagickCore*.so*
    parts:
      - name: coders
        stated: /**/modules-Q*/coders
        only: &modules ["*.so", "*.la"]
        # libltdl opens the .la file, and tries the directory named there before its own.
        rewrite: &unanchor
          - {in: "*.la", pattern: "(?m)^libdir=.*", text: "libdir=''"}
          - {in: "*.la", pattern: "(?m)^dependency_libs=.*", text: "dependency_libs=''"}
      - {name: filters, stated: /**/modules-Q*/filters, only: *modules, rewrite: *unanchor}
      - {name: config, stated: /**/etc/ImageMagick*, only: "*.xml"}
      - {name: messages, stated: /**/share/ImageMagick*, only: "*.xml"}
      - {name: build, stated: /**/config-Q*, only: "*.xml"}
    environment:
      - {name: MAGICK_CODER_MODULE_PATH, value: "{coders}"}
      - {name: MAGICK_CODER_FILTER_PATH, value: "{filters}"}
      - {name: MAGICK_CONFIGURE_PATH, value: "{config}:{messages}:{build}", mode: append}
