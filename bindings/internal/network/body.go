package network

import (
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// MaxBody is the most bytes that are taken from a web server's response.
const MaxBody = 10 << 20

// ReadBody reads a response of at most [MaxBody] bytes.
func ReadBody(response *http.Response) ([]byte, error) {
	tooLarge := fmt.Errorf("the response is larger than the limit of %d MB", MaxBody>>20)
	if response.ContentLength > MaxBody && response.Body != http.NoBody {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if err != nil {
		return nil, fmt.Errorf("the download broke off: %w", err)
	} else if len(body) > MaxBody {
		return nil, tooLarge
	}
	return body, nil
}

// ToUTF8 decodes a body of text.
func ToUTF8(body []byte, contentType string) ([]byte, error) {
	// Without a declared charset the library judges by the first kilobyte alone.
	if encoding, _, declared := charset.DetermineEncoding(body, contentType); declared || !utf8.Valid(body) {
		return encoding.NewDecoder().Bytes(body)
	}
	return body, nil
}
