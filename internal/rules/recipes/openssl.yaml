recipes:
  # Very many programs link libcrypto, so this sets no variable for a vendored one.
  # dlopen expands $ORIGIN in the directory's name.
  - name: openssl
    reason: OpenSSL loads providers and engines from a compiled-in directory
    when: libcrypto.so*
    parts:
      - {name: providers, stated: /**/ossl-modules, only: "*.{so,dylib}", to: ossl-modules}
      - {name: engines, stated: /**/engines-*, only: "*.{so,dylib}", to: ossl-engines}
      - {name: certificates, from: "{prefix}/ssl", only: [cert.pem, cacert.pem], inputs_only: true}
    edits:
      - {stated: /**/ossl-modules, text: "$ORIGIN/{providers}"}
      - {stated: /**/engines-*, text: "$ORIGIN/{engines}"}
      # conda's build looks for certificates in its prefix, which the target lacks.
      - {stated: "{prefix}/ssl/certs", text: /etc/ssl/certs}
      - {stated: "{prefix}/ssl/cert.pem", text: /etc/ssl/cert.pem}
    environment:
      - {name: SSL_CERT_FILE, value: "{certificates}/cert.pem"}

  # The build host's openssl.cnf holds that host's policy, so it is not copied.
  - name: openssl-tool
    reason: openssl req does not run without a configuration file
    when: openssl
    write:
      - file: openssl.cnf
        text: |
          # What `openssl req` needs. The target's own file overrides it.
          [req]
          distinguished_name = fallback_subject
          x509_extensions = fallback_extensions
          [fallback_subject]
          commonName = Common Name
          [fallback_extensions]
          subjectKeyIdentifier = hash
          basicConstraints = critical, CA:true
          [default]
          .include /etc/ssl/openssl.cnf
    environment:
      # openssl starts no other program, and other users of libcrypto must not see this.
      - {name: OPENSSL_CONF, value: "{private}/openssl.cnf", public: true}
