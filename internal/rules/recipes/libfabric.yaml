# libfabric is left to the target unless the user ships it. It then asks the loader
# for each provider that it knows of by name, so no variable is needed.
recipes:
  - name: libfabric
    reason: libfabric loads the providers that are not built into it
    when: libfabric.so*
    parts:
      - {name: providers, stated: /**/libfabric, from: "{here}/libfabric", holds: lib*-fi.so, only: lib*-fi.so, to: .}
