package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveTree is [os.RemoveAll] that also removes read-only folders, which Go's module
// cache is made of, and that leaves the rest as soon as ctx ends.
func RemoveTree(ctx context.Context, dir string) error {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return unlessGone(err)
	}
	defer parent.Close()
	return remove(ctx, parent, filepath.Base(dir))
}

func remove(ctx context.Context, parent *os.Root, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := parent.Remove(name)
	if errors.Is(err, fs.ErrExist) { // a folder that is not empty
		err = cmp.Or(empty(ctx, parent, name), parent.Remove(name))
	}
	return unlessGone(err)
}

// empty removes all that it can of what a folder holds, and returns the first failure.
func empty(ctx context.Context, parent *os.Root, name string) error {
	_ = parent.Chmod(name, 0o700) // if that was needed, what follows fails
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	listing, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer listing.Close()
	names, err := listing.Readdirnames(0)
	for _, name := range names {
		err = cmp.Or(err, remove(ctx, dir, name))
	}
	return err
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
