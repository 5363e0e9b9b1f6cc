"""Reading a sheet of preferences, in the forms that people save and tools export.

A file becomes a table of text (`files`, `table`). Its header, a known tool or the user's options
say which column plays which part (`mapping`, `tools`), and a function for each shape makes the
votes (`pairs`, `rankings`). What could be read two ways is refused, since a reversed preference
goes unnoticed: see `other_columns`, `questions` and `false_rows`.
"""
