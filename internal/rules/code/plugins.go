package code

// Plugins.
const (
	BadPlugin       = "bad-plugin"
	PluginHost      = "plugin-host"
	UncheckedDlopen = "unchecked-dlopen"
)
