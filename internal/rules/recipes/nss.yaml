# libnssckbi holds the root certificates, which are the target's to choose. The .chk
# files sign bytes that relocation changes, so FIPS mode cannot work.
recipes:
  - name: nss
    reason: NSS opens its cryptographic modules beside libnss3
    when: libnss3.so
    parts:
      - name: modules
        from: ["{here}", "{here}/nss"]
        holds: libsoftokn3.so
        only: [libsoftokn3.so, libfreebl*3.so, libnssdbm3.so]
        to: .
