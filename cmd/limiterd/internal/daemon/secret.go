package daemon

import (
	"fmt"
	"os"
	"strings"
)

// SecretVariables names every variable that a secret is read from.
func SecretVariables() (names []string) {
	for _, name := range []string{"ADMIN_TOKEN", "CHECK_TOKEN", "JWT_SECRET", "OIDC_CLIENT_SECRET", "REDIS_PASSWORD", "REDIS_SENTINEL_PASSWORD", "SMTP_PASSWORD"} {
		names = append(names, "LIMITERD_"+name, "LIMITERD_"+name+"_FILE")
	}
	return names
}

// secret reads the variable of that name, or the file that the variable name_FILE points to. It is empty if
// neither is set. Secrets are never flags, which any user of the machine can read.
func secret(name string) (string, error) {
	value, path := strings.TrimSpace(os.Getenv(name)), os.Getenv(name+"_FILE")
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("set %s or %s_FILE, not both", name, name)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	if value = strings.TrimSpace(string(content)); value == "" {
		return "", fmt.Errorf("%s_FILE: %s is empty", name, path)
	}
	return value, nil
}
