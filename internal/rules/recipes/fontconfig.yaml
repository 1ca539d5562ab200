# Fonts are the target's. One is shipped so that text is still drawn where there are none.
recipes:
  - name: fontconfig
    reason: without a configuration and a font, no text is drawn
    when: libfontconfig.so*
    parts:
      - name: font
        from: ["{prefix}/share/fonts/{truetype/dejavu,dejavu*,TTF}", "{prefix}/fonts"]
        holds: DejaVuSans.ttf
        only: DejaVuSans.ttf
    write:
      - file: fonts.conf
        text: |
          <?xml version="1.0"?>
          <fontconfig>
            <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
            <include ignore_missing="yes">/etc/fonts/conf.d</include>
            <dir>/usr/share/fonts</dir>
            <dir prefix="relative">{font}</dir>
            <cachedir prefix="xdg">fontconfig</cachedir>
          </fontconfig>
    environment:
      - {name: FONTCONFIG_FILE, value: "{private}/fonts.conf"}
