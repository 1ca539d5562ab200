schema: 1
sign_with: codesign --force --sign "Developer ID Application"
recipes:
  - name: engine
    when: libengine*.dylib
    parts: {name: codecs, from: "{here}/codecs", in_app: PlugIns/codecs}
    write: {file: engine.conf, in_app: Resources/engine.conf, text: "codecs = {codecs}"}
