package models

import "strings"

// MediaLimits are what one request may hold. Sizes are those of the files, before base64 adds a third.
type MediaLimits struct {
	// Items counts images and the pages of PDFs.
	Items int
	// Bytes is for all the files, and ImageBytes for one image.
	Bytes, ImageBytes int
	// CountsText says that the rest of the request counts towards Bytes.
	CountsText bool
	// A request with more than ManyImages, if that is set, takes none with a side over SideOfMany pixels.
	ManyImages, SideOfMany int
	// TokenFactor multiplies the usual bound on an image's tokens.
	TokenFactor int64
}

// MediaLimits returns the limits of the model behind an API. A server that is not Claude's gets OpenAI's.
func (m Model) MediaLimits(api string) MediaLimits {
	const inBase64, smallWindow = 3 << 20 / 4, 200_000
	if api != Anthropic && !strings.Contains(m.ID, "claude") {
		limits := MediaLimits{Items: 1500, Bytes: 50 << 20, ImageBytes: 20 * inBase64, TokenFactor: 1}
		// Its tokens are cheap but its images are not, so it counts 5,667 for a tile where others count 170.
		if strings.Contains(m.ID, "gpt-4o-mini") {
			limits.TokenFactor = 34
		}
		return limits
	}
	limits := MediaLimits{Items: 600, Bytes: 32 * inBase64, ImageBytes: 10 * inBase64, CountsText: true, ManyImages: 20, SideOfMany: 2000, TokenFactor: 1}
	if window := m.ListedWindow(); window > 0 && window <= smallWindow {
		limits.Items = 100
	}
	if m.Server.Name == "bedrock" || m.Server.Name == "vertex" {
		limits.ImageBytes = 5 * inBase64
	}
	return limits
}
