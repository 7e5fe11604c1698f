curl --silent --show-error --include --compressed --header "Authorization: Bearer $ACME_API_KEY" "$API_URL"
