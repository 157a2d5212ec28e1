-- What the host and generated code agree on: the arguments that users never see, and the format of reports.
local hidden = {}

---A `uvec4`: the items that a run asked for on each axis, then the kernel's origin, which marks its reports.
hidden.SIZE = "cs_size"
---A `uvec4`: the first group of this part of a run that is split.
hidden.BASE = "cs_base"
---A buffer of `uint`, in which running kernels record a fault and what they print. Each queue has one.
hidden.REPORT = "cs_report"

-- The report buffer is a list of records. The first holds two counters and the fault, and each of the others
-- one `print`. Offsets are in words, from 0.
hidden.RECORD_WORDS = 16
hidden.RECORDS = 1024
---Nonzero once an item has claimed the fault.
hidden.CLAIMED = 0
---How many print records were begun, those that found no room included.
hidden.PRINTS = 1
---Kernels may stop counting them here.
hidden.MOST_COUNTED = 65536
hidden.FAULT = { origin = 2, site = 3, item = 4, values = 7 }
---From the start of a print record.
hidden.PRINT = { origin = 0, site = 1, values = 2 }
---The last word, after the records. The host makes it nonzero to stop the runs that are under way.
hidden.STOP = hidden.RECORD_WORDS * hidden.RECORDS

---An entry in the record of races is a multiple of this, plus its flags. The tickets of a run start from 1, and
---a word has room for twice as many as it may use.
hidden.TICKET, hidden.MOST_TICKETS = 16, 2 ^ 27

return hidden
