# Each directory has a variable of its own, as a distribution's are not below one prefix.
# Host files name the build's cluster, and are not copied.
recipes:
  - name: openmpi
    reason: Open MPI loads its transports and launchers as components
    # Open MPI 5 links a copy of libopen-pal into mpirun.
    # libmpi names a library for debuggers, which the program itself never opens.
    when: [libopen-pal.so*, libmpi.so.40*, mpirun]
    parts:
      - {name: help, from: "{prefix}/share/openmpi", holds: help-opal-runtime.txt, skip: "*-wrapper-data.txt", required: true}
      - {name: components, from: ["{here}/openmpi/lib/openmpi3", "{here}/openmpi", "{prefix}/lib{,64}/openmpi"], holds: mca_*.so, only: mca_*.so}
      - {name: config, stated: /**/etc/openmpi*, from: "{prefix}/etc", holds: openmpi-mca-params.conf, only: openmpi-mca-params.conf}
      - {name: daemons, from: "{prefix}/bin", only: [orted, prte, prted, prterun]}
    environment:
      - {name: OPAL_PKGDATADIR, value: "{help}"}
      - {name: OPAL_PKGLIBDIR, value: "{components}"}
      - {name: OPAL_SYSCONFDIR, value: "{config}"}
      - {name: OPAL_BINDIR, value: "{daemons}"}

  - name: pmix
    reason: PMIx, by which MPI processes find each other, loads components
    when: [libpmix.so*, mca_pmix_pmix*.so]
    parts:
      - {name: components, from: ["{here}/pmix", "{prefix}/lib{,64}/pmix"], only: "*.so"}
      - {name: help, from: "{prefix}/share/pmix", only: help-*}
      - {name: config, from: "{prefix}/{etc,share}", holds: pmix-mca-params.conf, only: pmix-mca-params.conf}
    environment:
      - {name: PMIX_PKGLIBDIR, value: "{components}"}
      - {name: PMIX_PKGDATADIR, value: "{help}"}
      - {name: PMIX_SYSCONFDIR, value: "{config}"}

  - name: prrte
    reason: PRRTE, the launcher of Open MPI 5, reads its options and messages from files
    when: libprrte.so*
    parts:
      - {name: components, from: "{here}/prte", only: "*.so"}
      - {name: help, from: "{prefix}/share/prte", skip: rst}
      - {name: config, from: "{prefix}/etc", only: [prte-mca-params.conf, prte.conf]}
    environment:
      - {name: PRTE_PKGLIBDIR, value: "{components}"}
      - {name: PRTE_PKGDATADIR, value: "{help}"}
      - {name: PRTE_SYSCONFDIR, value: "{config}"}
