# A distribution's ncurses already looks in the target's directories.
recipes:
  - name: terminfo
    reason: ncurses from a prefix of its own looks for terminal descriptions only there
    when: [libtinfo.so*, libtinfow.so*]
    parts:
      - {name: database, from: "{prefix}/share/terminfo", inputs_only: true}
    edits:
      - {stated: "{prefix}/share/terminfo", text: "/lib/terminfo:/usr/share/terminfo"}
    environment:
      - {name: TERMINFO, value: "{database}"}
