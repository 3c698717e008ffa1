package connect_test

import (
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
)

// translateXML serves stock Lance, which uses Google's XML API, from an emulator that has only the JSON one.
func translateXML(e exchange) {
	const objects = "/storage/v1/b/bucket/o"
	key := strings.TrimPrefix(strings.TrimPrefix(e.URL.Path, "/bucket"), "/")
	switch {
	case key == "":
		query := e.URL.Query()
		e.URL = &url.URL{Path: objects, RawQuery: url.Values{"prefix": query["prefix"], "delimiter": query["delimiter"]}.Encode()}
		translateListing(e)
	case e.Method == http.MethodPut:
		query := url.Values{"uploadType": {"media"}, "name": {key}, "ifGenerationMatch": e.Request.Header.Values("x-goog-if-generation-match")}
		e.Method, e.URL = http.MethodPost, &url.URL{Path: "/upload" + objects, RawQuery: query.Encode()}
		e.ResponseWriter.Header().Set("ETag", `"new"`)
		e.forward()
	default:
		e.URL = &url.URL{Path: objects + "/" + key}
		if e.Method != http.MethodDelete {
			e.URL.Path, e.URL.RawQuery = "/download"+e.URL.Path, "alt=media"
		}
		e.forward()
	}
}

func translateListing(e exchange) {
	var listing struct {
		XMLName xml.Name `xml:"ListBucketResult"`
		Items   []struct {
			Name    string `xml:"Key"`
			Size    string
			Updated string `xml:"LastModified"`
		} `xml:"Contents"`
		Prefixes []string                  `xml:"-"`
		Folders  []struct{ Prefix string } `xml:"CommonPrefixes"`
	}
	reply := httptest.NewRecorder()
	e.forwardTo(reply)
	if err := json.NewDecoder(reply.Body).Decode(&listing); err != nil {
		panic(err)
	}
	for _, prefix := range listing.Prefixes {
		listing.Folders = append(listing.Folders, struct{ Prefix string }{prefix})
	}
	_ = xml.NewEncoder(e.ResponseWriter).Encode(listing)
}
