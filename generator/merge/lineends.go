package merge

import "bytes"

// BOM is the byte-order mark that some editors put before UTF-8.
const BOM = "\ufeff"

var lf, crlf = []byte("\n"), []byte("\r\n")

// LF returns text with Unix line ends.
func LF(text []byte) []byte {
	if !bytes.Contains(text, crlf) {
		return text
	}
	return bytes.ReplaceAll(text, crlf, lf)
}

// EndsLike returns text, which has Unix line ends, with the kind that most of
// model's lines have.
func EndsLike(model, text []byte) []byte {
	if 2*bytes.Count(model, crlf) > bytes.Count(model, lf) {
		return bytes.ReplaceAll(text, lf, crlf)
	}
	return text
}

// Plain returns text with Unix line ends and no byte-order mark.
func Plain(text []byte) []byte { return LF(bytes.TrimPrefix(text, []byte(BOM))) }

// SavedLike undoes Plain: it returns text as model was saved.
func SavedLike(model, text []byte) []byte {
	if bytes.HasPrefix(model, []byte(BOM)) {
		text = append([]byte(BOM), text...)
	}
	return EndsLike(model, text)
}
