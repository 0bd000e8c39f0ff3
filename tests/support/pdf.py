"""Small PDFs, made on the spot."""

import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def _names(**entries):
    values = {k: NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in values.items()})


def pdf(*pages, title="", subject="", password=None):
    writer, file = PdfWriter(), io.BytesIO()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
        content.set_data(f"BT /F1 12 Tf 14 TL 50 750 Td {lines} ET".encode())
        page.update(_names(Resources=_names(Font=_names(F1=font))))
        page.replace_contents(content)
    writer.add_metadata({"/Title": title, "/Subject": subject})
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file)
    return file.getvalue()
