recipes:
  - name: xkb
    reason: keyboard layouts are the target's, and libxkbcommon from a prefix of its own looks only there
    when: libxkbcommon.so*
    edits:
      - {stated: "{prefix}/share/xkeyboard-config-2", text: /usr/share/X11/xkb}
      - {stated: "{prefix}/share/X11/xkb", text: /usr/share/X11/xkb}
      - {stated: "{prefix}/share/X11/locale", text: /usr/share/X11/locale}
