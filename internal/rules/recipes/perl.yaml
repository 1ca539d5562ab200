recipes:
  - name: perl
    reason: Perl's core modules only work with the interpreter that they were built for
    when: [perl, "perl5.[0-9]*", libperl.so*]
    skip: ["*.pod", CORE]
    parts:
      - {name: base, stated: /**/perl-base}
      - {name: arch, stated: /**, from: "{prefix}/lib/perl5/5.*/core_perl", holds: B.pm}
      - {name: core, stated: /**, from: "{prefix}/lib/perl5/core_perl", holds: Benchmark.pm}
      - name: vendor-arch
        stated: [/**/perl5/5.*, /**/vendor_perl]
        from: "{prefix}/lib/perl5/5.*/vendor_perl"
        optional: &installed what was installed on the build host, and not part of Perl
      - {name: vendor, stated: /**/share/perl5, from: "{prefix}/lib/perl5/vendor_perl", optional: *installed}
    environment:
      - {name: PERL5LIB, value: "{vendor-arch}:{vendor}:{base}:{arch}:{core}", mode: append}
