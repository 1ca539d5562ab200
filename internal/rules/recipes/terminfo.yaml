# A distribution's ncurses already looks in the target's directories. conda's cannot read
# those: it expects xterm in 78/ and not in x/, so its own database goes with it.
recipes:
  - name: terminfo
    reason: ncurses from a prefix of its own looks for terminal descriptions only there
    when: [libtinfo.so*, libtinfow.so*]
    parts:
      - {name: database, from: "{prefix}/share/terminfo", holds: "78", required: true}
    environment:
      - {name: TERMINFO, value: "{database}"}
