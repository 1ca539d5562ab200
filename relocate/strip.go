package relocate

import (
	"context"
	"errors"
)

func strip(_ context.Context, j *job, _ *layout, _ *closure) error {
	if j.Strip || j.SplitDebug {
		return errors.New("stripping is not supported yet")
	}
	return nil
}
