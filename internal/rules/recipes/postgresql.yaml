# The programs find the other directories from their own, as long as its path still
# ends as it did. conda's build shares lib and share with every other package.
recipes:
  - name: postgresql
    reason: the PostgreSQL server needs its catalogue, its modules and its sibling programs
    when: [postgres, initdb, pg_ctl]
    private_prefix: true
    parts:
      - {name: server, from: "{here}", holds: postgres, only: postgres, required: true}
      - name: data
        stated: /**
        holds: postgres.bki
        only: [postgres.bki, "*.sql", "*.sample", errcodes.txt, sql_features.txt, extension, timezone, timezonesets, tsearch_data]
        required: true
      - {name: jit, stated: /**, holds: "plpgsql.{so,dylib}", only: [llvmjit*, bitcode], optional: "it brings in LLVM, which is over 100 MB"}
      - {name: replication, stated: /**, holds: "plpgsql.{so,dylib}", only: libpqwalreceiver.*}
      - {name: modules, stated: /**, holds: "plpgsql.{so,dylib}", only: "*.{so,dylib}", skip: lib*}
    edits:
      # That search uses the lengths which these paths had when conda built the programs.
      - {stated: "{prefix}/{bin,share,lib}", conda_length: true}
      - {stated: "{prefix}/share/zoneinfo", text: /usr/share/zoneinfo}
