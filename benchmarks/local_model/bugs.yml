# Small bugs, written by a model for this measurement before any was tried. The gate runs `gate`.
# `hidden` never enters the repository, and `fix` only proves that both can be passed.
clamp:
  goal: clamp must return low for a value below low, and high for one above high.
  code: |
    def clamp(value, low, high):
        return min(low, max(value, high))
  fix: ["min(low, max(value, high))", "max(low, min(value, high))"]
  gate: {"clamp(5, 0, 10)": 5, "clamp(-1, 0, 10)": 0}
  hidden: {"clamp(11, 0, 10)": 10, "clamp(-5, -3, 3)": -3, "clamp(2, 2, 2)": 2, "clamp(1, 0, 9)": 1}
pages:
  goal: page_count forgets the last page when it is only partly full.
  code: |
    def page_count(items, per_page):
        return items // per_page
  fix: ["items // per_page", "-(-items // per_page)"]
  gate: {"page_count(11, 5)": 3, "page_count(10, 5)": 2}
  hidden: {"page_count(0, 5)": 0, "page_count(1, 5)": 1, "page_count(9, 3)": 3, "page_count(7, 2)": 4}
leap:
  goal: is_leap is wrong for years such as 1900. Follow the Gregorian calendar.
  code: |
    def is_leap(year):
        return year % 4 == 0
  fix: ["== 0", "== 0 and (year % 100 != 0 or year % 400 == 0)"]
  gate: {"is_leap(1900)": false, "is_leap(2024)": true}
  hidden: {"is_leap(2000)": true, "is_leap(2100)": false, "is_leap(2023)": false, "is_leap(1996)": true}
mean:
  goal: mean must return None for an empty list, and must not round.
  code: |
    def mean(numbers):
        return sum(numbers) // len(numbers)
  fix: ["// len(numbers)", "/ len(numbers) if numbers else None"]
  gate: {"mean([])": null, "mean([1, 2])": 1.5}
  hidden: {"mean([0])": 0, "mean([-1, -2])": -1.5, "mean([1, 2, 2, 4])": 2.25}
unique:
  goal: unique must keep the items in the order in which they first appear.
  code: |
    def unique(items):
        return sorted(set(items))
  fix: ["sorted(set(items))", "list(dict.fromkeys(items))"]
  gate: {"unique([3, 1, 3, 2])": [3, 1, 2], "unique([])": []}
  hidden: {"unique([9, 5, 9, 1, 5])": [9, 5, 1], "unique(['b', 'a', 'b'])": [b, a]}
last:
  goal: last(items, 0) returns every item. It must return an empty list.
  code: |
    def last(items, n):
        return items[-n:]
  fix: ["items[-n:]", "items[-n:] if n else []"]
  gate: {"last([1, 2, 3], 0)": [], "last([1, 2, 3], 2)": [2, 3]}
  hidden: {"last([1, 2], 3)": [1, 2], "last([], 0)": [], "last([4, 5], 1)": [5], "last([7], 0)": []}
extension:
  goal: extension must return what follows the last dot, or an empty string if there is no dot.
  code: |
    def extension(name):
        return name.split(".")[1]
  fix: ['[1]', '[-1] if "." in name else ""']
  gate: {"extension('a.tar.gz')": gz, "extension('README')": ""}
  hidden: {"extension('a.py')": py, "extension('a.b.c.d')": d, "extension('')": "", "extension('a.')": ""}
chunks:
  goal: chunks drops the items at the end that do not fill a chunk. Keep them as a shorter chunk.
  code: |
    def chunks(items, size):
        return [items[i:i + size] for i in range(0, len(items) - size + 1, size)]
  fix: [" - size + 1", ""]
  gate: {"chunks([1, 2, 3], 2)": [[1, 2], [3]], "chunks([1, 2], 2)": [[1, 2]]}
  hidden: {"chunks([], 3)": [], "chunks([1], 3)": [[1]], "chunks([1, 2, 3, 4, 5], 3)": [[1, 2, 3], [4, 5]]}
clock:
  goal: clock must always show the seconds with two digits, as in 1:05.
  code: |
    def clock(seconds):
        return f"{seconds // 60}:{seconds % 60}"
  fix: ["% 60}", "% 60:02}"]
  gate: {"clock(65)": "1:05", "clock(130)": "2:10"}
  hidden: {"clock(0)": "0:00", "clock(600)": "10:00", "clock(59)": "0:59", "clock(3661)": "61:01"}
words:
  goal: count_words counts too many words when the text has extra spaces or is empty.
  code: |
    def count_words(text):
        return len(text.split(" "))
  fix: ['" "', ""]
  gate: {"count_words('a  b')": 2, "count_words('')": 0}
  hidden: {"count_words(' a ')": 1, "count_words('   ')": 0, "count_words('a b c')": 3}
largest:
  goal: largest returns 0 when every number is negative. It must return the largest of them.
  code: |
    def largest(numbers):
        best = 0
        for n in numbers:
            if n > best:
                best = n
        return best
  fix: ["best = 0", "best = numbers[0]"]
  gate: {"largest([-3, -1])": -1, "largest([1, 4, 2])": 4}
  hidden: {"largest([-7])": -7, "largest([0, -2])": 0, "largest([-900, -5000])": -900, "largest([2, 8])": 8}
shorten:
  goal: The result of shorten, with its three dots, must not be longer than width.
  code: |
    def shorten(text, width):
        if len(text) <= width:
            return text
        return text[:width] + "..."
  fix: ["[:width]", "[:width - 3]"]
  gate: {"shorten('abcdefgh', 6)": abc..., "shorten('abc', 6)": abc}
  hidden: {"shorten('abcdef', 6)": abcdef, "shorten('abcdefg', 4)": a..., "shorten('', 5)": ""}
