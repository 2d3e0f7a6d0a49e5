package daemon

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const minSecretLength = 16 // characters

// adminToken is LIMITERD_ADMIN_TOKEN, or else the token in the data folder, which the first start makes.
func (h *host) adminToken() (string, error) {
	token, err := AdminTokenFromEnvironment()
	if err != nil {
		return "", err
	}
	if token != "" {
		return token, checkAdminToken(token, "LIMITERD_ADMIN_TOKEN", "unset it")
	}
	path := filepath.Join(h.options.Data, AdminTokenFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		token = "lma_" + strings.ToLower(rand.Text())
		return token, writeSecretFile(path, token+"\n")
	}
	if err != nil {
		return "", err
	}
	if token = strings.TrimSpace(string(content)); token == "" {
		return "", fmt.Errorf("%s is empty: delete it, and the next start makes a new token", path)
	}
	return token, checkAdminToken(token, path, "delete the file")
}

func checkAdminToken(token, source, remove string) error {
	if utf8.RuneCountInString(token) >= minSecretLength {
		return nil
	}
	return fmt.Errorf("the admin token in %s is short enough to guess: use %d or more random characters, or %s and limiterd makes one", source, minSecretLength, remove)
}

// writeSecretFile writes under another name first, so that a kill cannot leave the file empty.
func writeSecretFile(path, content string) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
