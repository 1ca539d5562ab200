package manifest

// Recipe says which modules and data go with a runtime, and how the runtime is
// told where they are. One without a trigger adjusts the built-in recipe of its name.
type Recipe struct {
	Name   string `yaml:"name"`
	Reason string `yaml:"reason"`

	Disabled bool `yaml:"disabled"`
	// With names optional parts to ship, and Without names parts to leave out.
	With    List `yaml:"with"`
	Without List `yaml:"without"`
	// Skip holds globs for files to leave out of every part.
	Skip List `yaml:"skip"`

	// When holds globs for the sonames and program names that trigger the recipe.
	When List `yaml:"when"`
	// Symbol makes a trigger of any program that defines it.
	Symbol string `yaml:"symbol"`
	// BesideProgram makes {here} the directory of each program that loads the
	// trigger, and not the trigger's own.
	BesideProgram bool `yaml:"beside_program"`
	// PrivatePrefix is for programs that find their files from their own place.
	// They and the parts move together, and keep their positions to each other.
	PrivatePrefix bool `yaml:"private_prefix"`

	Parts       []RecipePart     `yaml:"parts"`
	Write       []RecipeFile     `yaml:"write"`
	Edits       []RecipeEdit     `yaml:"edits"`
	Environment []RecipeVariable `yaml:"environment"`
}

// RecipePart is the files of one directory of the build host. A file belongs to
// the first part that covers it.
type RecipePart struct {
	Name string `yaml:"name"`
	// When limits the part to some of the recipe's triggers.
	When List `yaml:"when"`

	// Stated holds globs for a path that is compiled into the trigger. From holds
	// globs for the directory itself, and is tried next.
	Stated List `yaml:"stated"`
	From   List `yaml:"from"`
	// Holds is a glob for an entry that the right directory has.
	Holds string `yaml:"holds"`
	Only  List   `yaml:"only"`
	Skip  List   `yaml:"skip"`

	// Required is set if the recipe does not apply without the part.
	Required bool `yaml:"required"`
	// Optional says why the part is left out unless it is asked for.
	Optional string `yaml:"optional"`
	// InputsOnly is set if the part counts only where an input holds it.
	InputsOnly bool `yaml:"inputs_only"`

	// To is the destination, from the bundle's private directory.
	To string `yaml:"to"`
	// InApp is the destination in a macOS app, from its Contents. Without it, To starts at Resources there.
	InApp string `yaml:"in_app"`
	// KeepPosition is for modules that are found by their position to {here}.
	KeepPosition bool `yaml:"keep_position"`
	// Group is set if the modules share one scope, with the Extra libraries.
	Group bool `yaml:"group"`
	Extra List `yaml:"extra"`

	Rewrite []RecipeRewrite `yaml:"rewrite"`
	// MadeFrom is a glob for a file whose package is the origin of those that
	// have none, such as caches.
	MadeFrom string `yaml:"made_from"`
}

// RecipeRewrite replaces text in some files of a part.
type RecipeRewrite struct {
	In      List   `yaml:"in"`
	Pattern string `yaml:"pattern"` // a regular expression
	Text    string `yaml:"text"`
	// RelativeTo is a glob for the shipped library from whose directory the paths
	// in Text start. Without it they start from the file's own.
	RelativeTo string `yaml:"relative_to"`
}

// RecipeFile is a file that a recipe generates.
type RecipeFile struct {
	// File is its path from the bundle's private directory.
	File string `yaml:"file"`
	// BesideProgram puts it beside each program that loads a trigger instead.
	BesideProgram bool `yaml:"beside_program"`
	// InApp is its path in a macOS app, from Contents. The places in Text then start there too.
	InApp string `yaml:"in_app"`
	Text  string `yaml:"text"`
}

// RecipeEdit replaces a path that is compiled into a trigger.
type RecipeEdit struct {
	Stated string `yaml:"stated"` // a glob for the whole path
	Text   string `yaml:"text"`
	// CondaLength keeps the path, and pads it with slashes to the length that it had
	// when conda built the file.
	CondaLength bool `yaml:"conda_length"`
}

// RecipeVariable is a variable for the programs that load a trigger.
type RecipeVariable struct {
	Name  string       `yaml:"name"`
	Value string       `yaml:"value"`
	Mode  VariableMode `yaml:"mode"`
	// In holds globs for the libraries that read it, if those are not the triggers.
	In List `yaml:"in"`
	// Public sets it under its own name, which child processes then see.
	// Otherwise it is renamed inside the files that read it.
	Public bool `yaml:"public"`
}

// AppliedRecipe is a recipe's entry in a [Record]. Its paths are in the tree.
type AppliedRecipe struct {
	Name     string   `json:"name"`
	Triggers []string `json:"triggers"`
	// Dirs hold its files, and Edited lists the binaries in which it replaced a path.
	Dirs   []string `json:"dirs,omitempty"`
	Edited []string `json:"edited,omitempty"`
}

// Package says in a [Record] where some files came from that are neither the
// user's own nor vendored libraries. It has no name if no package owns them.
type Package struct {
	Manager string `json:"manager,omitempty"`
	Name    string `json:"package,omitempty"`
	Version string `json:"version,omitempty"`
	License string `json:"license,omitempty"`
	// LicenseFiles and Files are paths in the tree.
	LicenseFiles []string `json:"license_files,omitempty"`
	Files        []string `json:"files"`
}
