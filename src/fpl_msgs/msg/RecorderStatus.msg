string episode  # being recorded; else empty
string error    # why the last recording ended by itself
