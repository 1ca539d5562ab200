package relocate

import "context"

func freeFromPrefix(context.Context, *job, *layout, *collection, *closure) error { return nil }
