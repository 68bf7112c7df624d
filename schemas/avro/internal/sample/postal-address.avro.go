//nolint:gocritic,misspell,nolintlint // The names and comments are the schema's.
package schemas

// PostalAddress is the Avro record com.shop.PostalAddress.
type PostalAddress struct {
	City    string    `avro:"city" json:"city"`
	MapURLs *[]string `avro:"map_urls" json:"map_urls"`
}
