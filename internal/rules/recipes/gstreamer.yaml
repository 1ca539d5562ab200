# GStreamer 1.18 and later find gstreamer-1.0 beside the library. They would find the
# scanner by position too, but only in a directory that is the system's.
recipes:
  - name: gstreamer
    reason: every GStreamer element is a plugin
    when: libgstreamer-1.0.so*
    parts:
      - {name: plugins, from: "{here}/gstreamer-1.0", only: "*.so", keep_position: true}
      - name: scanner
        from: ["{here}/gstreamer1.0/gstreamer-1.0", "{prefix}/libexec/gstreamer-1.0", "{here}/gstreamer-1.0"]
        holds: gst-plugin-scanner
        only: gst-plugin-scanner
    environment:
      - {name: GST_PLUGIN_SCANNER_1_0, value: "{scanner}/gst-plugin-scanner"}
