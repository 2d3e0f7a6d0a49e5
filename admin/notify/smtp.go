package notify

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/wneessen/go-mail"
)

// SMTPServer is where mail is handed in.
type SMTPServer struct {
	host    string
	options []mail.Option
}

// ParseSMTPURL reads smtp://[USER@]HOST[:PORT], which needs STARTTLS except on loopback or with ?tls=off, or
// smtps://, which is TLS from the start. A password in the URL is used if none is given.
func ParseSMTPURL(text, password string) (SMTPServer, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "smtp" && u.Scheme != "smtps" || u.Hostname() == "" || u.Path != "" && u.Path != "/" ||
		u.RawQuery != "" && (u.RawQuery != "tls=off" || u.Scheme == "smtps") {
		return SMTPServer{}, errors.New("must look like smtp://USER@HOST:587, smtps://USER@HOST:465 or smtp://HOST:25?tls=off")
	}
	addr, _ := netip.ParseAddr(u.Hostname()) // a name is no loopback address
	loopback := addr.IsLoopback() || u.Hostname() == "localhost"
	security, authentication, defaultPort := mail.WithTLSPolicy(mail.TLSMandatory), mail.SMTPAuthAutoDiscover, "587"
	switch {
	case u.Scheme == "smtps":
		security, defaultPort = mail.WithSSL(), "465"
	case loopback:
		security, authentication = mail.WithTLSPolicy(mail.NoTLS), mail.SMTPAuthPlainNoEnc
	case u.RawQuery != "" && u.User != nil:
		return SMTPServer{}, errors.New("has a user and tls=off, which would send the password in the clear")
	case u.RawQuery != "":
		security = mail.WithTLSPolicy(mail.NoTLS)
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
	if err != nil || port == 0 {
		return SMTPServer{}, errors.New("must have a port from 1 to 65535")
	}
	server := SMTPServer{u.Hostname(), []mail.Option{security, mail.WithPort(int(port)), mail.WithTimeout(sendTimeout)}}
	inURL, _ := u.User.Password()
	switch password = cmp.Or(password, inURL); {
	case (u.User.Username() == "") != (password == ""):
		return SMTPServer{}, errors.New("needs both a user, as in smtp://USER@HOST, and LIMITERD_SMTP_PASSWORD, or neither")
	case password != "":
		server.options = append(server.options, mail.WithSMTPAuth(authentication), mail.WithUsername(u.User.Username()), mail.WithPassword(password))
	}
	return server, nil
}
