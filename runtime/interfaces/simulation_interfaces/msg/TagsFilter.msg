uint8 FILTER_MODE_ANY=0
uint8 FILTER_MODE_ALL=1
string[] tags
uint8 filter_mode
