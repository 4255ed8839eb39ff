"""Tables, whose cells stay numbers until `calreport.report.typesetting` sets them."""
