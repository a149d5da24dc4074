package secret

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"

	"github.com/signedin/signedin/internal/site"
	"github.com/signedin/signedin/session"
)

const (
	usualCodePeriod = 30 // seconds
	// codeMargin is how long a code must yet be good when it is typed.
	codeMargin = 3 * time.Second
)

type codeSource = func(ctx context.Context, last time.Time) (session.Secret, error)

// codesFromKey takes a base32 key, as sites show it, or an otpauth:// URL.
func codesFromKey(text string) (codeSource, error) {
	opts := totp.ValidateOpts{Period: usualCodePeriod, Digits: otp.DigitsSix}
	secret := strings.TrimSpace(text)
	if strings.HasPrefix(strings.ToLower(secret), "otpauth:") {
		key, err := otp.NewKeyFromURL(secret)
		if err != nil || !strings.EqualFold(key.Type(), "totp") || key.Period() == 0 || key.Period() > 3600 {
			return nil, errors.New("it is not a valid otpauth://totp/ URL")
		}
		secret, opts = key.Secret(), totp.ValidateOpts{Period: uint(key.Period()), Digits: key.Digits(), Algorithm: key.Algorithm()}
	}
	secret = strings.NewReplacer(" ", "", "\t", "", "-", "").Replace(secret)
	if _, err := totp.GenerateCodeCustom(secret, time.Now(), opts); err != nil || len(secret) < 10 {
		return nil, errors.New("it holds neither a base32 key nor an otpauth:// URL")
	}
	return func(ctx context.Context, last time.Time) (session.Secret, error) {
		if err := awaitFreshWindow(ctx, opts.Period, last); err != nil {
			return session.Secret{}, err
		}
		code, err := totp.GenerateCodeCustom(secret, time.Now(), opts)
		return session.NewSecret(code), err
	}, nil
}

func codesFromCommand(source site.SecretSource) codeSource {
	return func(ctx context.Context, last time.Time) (session.Secret, error) {
		if err := awaitFreshWindow(ctx, usualCodePeriod, last); err != nil {
			return session.Secret{}, err
		}
		code, err := readSecret(ctx, "totp", source)
		return session.NewSecret(strings.Join(strings.Fields(code), "")), err
	}
}

// awaitFreshWindow waits for the next step if this one is nearly over, or its
// code was sent at last. Many sites take each code only once.
func awaitFreshWindow(ctx context.Context, seconds uint, last time.Time) error {
	period, now := time.Duration(seconds)*time.Second, time.Now()
	passed := time.Duration(now.UnixNano()) % period
	left := period - passed
	used := !last.Before(now.Add(-passed)) && !last.After(now)
	if !used && left > min(codeMargin, period/2) {
		return nil
	}
	select {
	case <-time.After(left):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
