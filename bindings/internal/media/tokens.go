package media

// The providers' rules for counting an image. Each scales a large image down first, so each has a ceiling.
const (
	// Anthropic counts a token for 750 pixels, or for a square of 28 pixels a side.
	claudePixels, claudePatch, claudeMost = 750, 28, 4784
	// OpenAI's newer models count squares of 32 pixels, up to a number that detail "high" sets. The smallest
	// models have the largest multiplier, and the most that any model counts is theirs.
	openAIPatch, openAIPatches, openAIMultiplier = 32, 1536, 2.46
	// OpenAI's older models count up to 8 tiles, whatever the size. That is more than Gemini's fixed 1,120.
	tilesMost = 85 + 8*170

	// labelTokens covers the markers that a provider puts around an image or a page.
	labelTokens = 50
	// usualPageText is the top of the range that Anthropic gives for the text of a page.
	usualPageText = 3000
)

// imageTokens is the most that any of the rules gives.
func imageTokens(info Info) int64 {
	patches := func(side int) int { return ((info.Width + side - 1) / side) * ((info.Height + side - 1) / side) }
	claude := min(max(patches(claudePatch), info.Width*info.Height/claudePixels+1), claudeMost)
	openAI := int(float64(min(patches(openAIPatch), openAIPatches))*openAIMultiplier) + 1
	return int64(max(claude, openAI, tilesMost) + labelTokens)
}

// pdfTokens counts each page as a provider sends it: as an image, and as text. No token is shorter than a byte.
func pdfTokens(pages, textBytes int) int64 {
	return int64(pages*(claudeMost+labelTokens) + max(pages*usualPageText, textBytes))
}
