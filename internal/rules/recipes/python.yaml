# The interpreter looks upward from itself for lib/pythonX.Y/os.py. A program that
# embeds libpython looks from whichever python3 is on PATH, and so needs the variable.
recipes:
  - name: python
    reason: Python does not start without its standard library
    when: ["python3.[0-9]*", "libpython3.[0-9]*"]
    private_prefix: true
    # A compiled file is tied to its source's time stamp, which packing changes.
    skip: __pycache__
    parts:
      - &library
        name: packages
        from: ["{here}/python{version}", "{prefix}/lib{,64}/python{version}"]
        holds: os.py
        only: site-packages
        optional: what was installed on the build host, and not part of Python
      - {name: debian-packages, from: "{prefix}/lib/python3/dist-packages", optional: "what was installed on the build host, and not part of Python"}
      - {<<: *library, name: tkinter, only: [tkinter, idlelib, turtledemo, turtle.py, lib-dynload/_tkinter*], optional: it needs Tcl and Tk}
      - {<<: *library, name: development, only: [config-*, test], optional: only for building and testing Python itself}
      - name: stdlib
        from: ["{here}/python{version}", "{prefix}/lib{,64}/python{version}"]
        holds: os.py
        # These two are the build host's settings.
        skip: [sitecustomize.py, EXTERNALLY-MANAGED]
        required: true
    environment:
      - {name: PYTHONHOME, value: "{stdlib}/../.."}
