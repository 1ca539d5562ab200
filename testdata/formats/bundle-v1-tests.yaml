schema: 1
tests:
  - app --convert in.png /tmp/out.jpg
  - MODE=fast {root}/libexec/helper "two words"
test_timeout: 90s
