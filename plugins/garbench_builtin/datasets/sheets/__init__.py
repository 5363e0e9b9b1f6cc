"""Reading a sheet of preferences, in the forms that people save.

A file becomes rows of text (`formats`), the rows under its header a table (`header`, `table`), and
the table the votes on each attribute (`shapes`, with `names`, `numbers` and `choices` for cells).
Whatever could be read two ways is refused, since a reversed preference would go unnoticed;
`unread` looks for a second reading in the columns that are passed over.
"""
