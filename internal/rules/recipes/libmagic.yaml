recipes:
  - name: libmagic
    reason: libmagic recognises nothing without its database
    when: libmagic.so*
    parts:
      - {name: database, from: "{prefix}/share/{misc,file}", holds: magic.mgc, only: magic.mgc}
    environment:
      - {name: MAGIC, value: "{database}/magic.mgc"}
