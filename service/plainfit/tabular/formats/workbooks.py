"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from pathlib import Path

from plainfit.tabular.formats.spelling import laid_out
from plainfit.tabular.grid import Grid, quoted, unreadable
from plainfit.tabular.options import ReadOptions
from plainfit_models.core.errors import suggestion


def read_workbook(path: Path, kind: str, options: ReadOptions, expected: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        if options.sheet is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name) for name in shown}
            filled = [name for name, sheet in sheets.items() if sheet.height > 1 or sheet.width > 1]
            tables = [name for name in filled if min(sheets[name].height, sheets[name].width) > 1]
            chosen = (tables or filled or names)[0]
        else:
            numbered = {str(number): name for number, name in enumerate(names, 1)}
            known = numbered | {name.casefold(): name for name in names}
            if options.sheet.casefold() not in known:
                detail = (
                    f"There is no sheet {quoted(options.sheet)}. {suggestion(options.sheet, names)}"
                )
                raise unreadable("invalid_option", detail)
            chosen, filled = known[options.sheet.casefold()], []
        sheet = book.get_sheet_by_name(chosen)
    except (CalamineError, IndexError) as error:
        raise unreadable("damaged_file", f"The workbook cannot be opened: {error}.") from None
    grid = laid_out(enumerate(sheet.iter_rows() if sheet.height else (), 1), options, expected)
    grid.read_as |= {"format": kind, "sheet": chosen}
    if others := [quoted(name) for name in filled if name != chosen]:
        detail = f'The sheet {quoted(chosen)} was read. Set "sheet" for {", ".join(others[:9])}.'
        grid.warnings.append({"code": "several_sheets", "detail": detail})
    return grid
