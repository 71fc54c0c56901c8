"""Writes a document of each kind into the working directory, with the libraries that people use."""

import datetime

import docx
import fpdf
import openpyxl

pdf = fpdf.FPDF()
pdf.set_font("Helvetica")
for text in ["First page, café", "The SECRET page"]:
    pdf.add_page()
    pdf.cell(text=text)
pdf.output("a.PDF")

document = docx.Document()
document.add_heading("Plan & <scope>")
document.add_paragraph("One\ttwo").add_run(" bold").bold = True
for cell, text in zip(document.add_table(2, 2)._cells, ["a", "b", "", "d"]):
    cell.text = text
merged = document.add_table(1, 3)
merged.cell(0, 0).merge(merged.cell(0, 1)).text = "wide"
merged.cell(0, 2).text = "c"
document.sections[0].header.paragraphs[0].text = "Draft"
document.save("a.docx")

book = openpyxl.Workbook()
book.active.append(["Item", "Price", "Due"])
book.active.append(["Bolt", 1.5, datetime.date(2027, 1, 31)])
book.active.append([datetime.time(9, 30), "=B2*2", datetime.timedelta(hours=26.5)])
book.create_sheet("Notes")["B3"] = "two\nlines"
book.save("a.xlsx")

formulas = openpyxl.Workbook()
formulas.active["A1"], formulas.active["B2"] = "=B2*2", 4
formulas.save("formulas.xlsx")

book.active["XFD1048576"] = "far"
book.save("sparse.xlsx")
