schema: 1
recipes:
  - {name: fontconfig, disabled: true}
  - {name: python, with: packages, without: stdlib, skip: "*.pyi"}
  - {name: backends, symbol: load_backends, beside_program: true, parts: {name: all, from: "{here}", keep_position: true, group: true, extra: libomp.so}}
  - {name: tool, when: tool, private_prefix: true, parts: {name: data, from: "{prefix}/share/tool", required: true}}
  - name: engine
    reason: libengine loads its codecs
    when: [libengine.so*, engine]
    parts:
      - {name: manual, when: engine, from: doc, optional: nothing reads it, inputs_only: true}
      - name: codecs
        stated: /**/engine/codecs
        holds: index
        only: [index, "*.so"]
        skip: test*
        to: codecs
        made_from: "*.so"
        rewrite: {in: index, pattern: "/.*/", text: "$ORIGIN/{codecs}/", relative_to: libengine.so*}
    write: {file: engine.conf, beside_program: true, text: "codecs = {codecs}"}
    edits: [{stated: /**/engine/codecs, text: "$ORIGIN/{codecs}"}, {stated: "{prefix}/bin", conda_length: true}]
    environment: {name: ENGINE_PATH, value: "{codecs}", mode: append, in: libengine.so*, public: true}
