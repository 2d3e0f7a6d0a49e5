package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Verify reads the whole of a database or a backup, and changes nothing. A running daemon's file gives ErrLocked.
func Verify(path string) (Report, error) {
	db, report, err := openVerified(path, os.O_RDONLY)
	if err != nil {
		return Report{}, err
	}
	return report, db.Close()
}

func openVerified(path string, flag int) (*DB, Report, error) {
	db, report, err := openFile(path, flag, wholeFile)
	if err != nil {
		return nil, Report{}, err
	}
	if _, err := db.LoadPolicy(); err != nil {
		return nil, Report{}, errors.Join(err, db.Close())
	}
	return db, report, nil
}

// Compact rewrites the database at path without its free pages, and returns its
// sizes before and after. The daemon must be stopped. A failure leaves the file as it was.
func Compact(path string) (before, after int64, err error) {
	if path, err = followLink(path); err != nil {
		return 0, 0, err
	}
	dir, err := lockFolder(filepath.Dir(path))
	if err != nil {
		return 0, 0, err
	}
	defer dir.Close()
	db, old, err := openVerified(path, os.O_RDWR)
	if err != nil {
		return 0, 0, err
	}
	defer db.Close()
	var compacted Report
	err = replaceFile(dir, path, func(staged string) error {
		err := buildFile(staged, func(raw *bolt.DB) error { return bolt.Compact(raw, db.bolt, 64<<20) })
		if err == nil {
			compacted, err = Verify(staged)
		}
		return err
	})
	return old.Bytes, compacted.Bytes, err
}

// Restore verifies a backup and makes it the database in dir, whose daemon must
// be stopped. It returns the name under which it kept the database that was
// there, damaged or not, or "" if there was none. A failure leaves that one in place.
func Restore(backup, dir string) (kept string, err error) {
	source, _, err := openVerified(backup, os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer source.Close()
	path := filepath.Join(dir, FileName)
	if target, err := followLink(path); err == nil { // else there is no database yet
		path = target
	}
	folder, err := lockFolder(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	defer folder.Close()
	old, err := lockFile(path, os.O_RDWR)
	if err == nil {
		defer old.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	err = replaceFile(folder, path, func(staged string) error {
		err := copyFile(staged, io.NewSectionReader(source.file, 0, source.Size()))
		if err == nil {
			_, err = Verify(staged)
		}
		if err == nil && old != nil {
			kept, err = keep(path, path+".replaced-"+time.Now().UTC().Format("20060102T150405Z"))
		}
		return err
	})
	return kept, err
}

func copyFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// keep gives path a second name: stem, with a number added if another file has that. Renaming it would leave a
// moment with no database, in which a start would make an empty one.
func keep(path, stem string) (string, error) {
	for name, n := stem, 2; ; n++ {
		err := os.Link(path, name)
		if !errors.Is(err, fs.ErrExist) {
			return name, err
		}
		if sameFile(path, name) { // an earlier try was killed just here
			return name, nil
		}
		name = fmt.Sprintf("%s-%d", stem, n)
	}
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
