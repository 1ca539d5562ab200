recipes:
  - name: ucc
    reason: UCC looks for its components in ucc/ beside libucc
    when: libucc.so*
    parts:
      - {name: components, from: "{here}/ucc", only: libucc_*.so*, keep_position: true}
