package descriptor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const maxFileBytes = 16 << 20

// configText matches a top-level key, in YAML or JSON, or a file that has been emptied.
var configText = regexp.MustCompile(`(?m)^(domain|descriptors):|"domain"\s*:|\A\s*\z`)

// ReadFolder reads the config files in a folder and the folders below it, in the order of their names.
//
// It leaves out hidden names, under which a mounted ConfigMap keeps a second copy of each file, and editors' backups.
// envoyproxy/ratelimit takes a file of any name, so one that is not named as YAML is read if it looks like one.
func ReadFolder(folder string) ([]File, error) {
	var files []File
	root := folder + string(filepath.Separator) // so that a link to a folder is followed, and a file is refused
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		if strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(path, "~") {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		info, err := os.Stat(path) // follows a link
		switch {
		case err != nil:
			return err
		case info.IsDir() && !entry.IsDir(): // a ConfigMap's subfolder is a link
			below, err := ReadFolder(path)
			files = append(files, below...)
			return err
		case !info.Mode().IsRegular():
			return nil
		case info.Size() > maxFileBytes:
			return fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
		}
		content, err := os.ReadFile(path)
		if extension := filepath.Ext(path); extension == ".yaml" || extension == ".yml" || configText.Match(content) {
			files = append(files, File{Name: path, Content: content})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the folder: %w", err)
	}
	return files, nil
}
