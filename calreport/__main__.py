from calreport.cli import main

main(prog_name="calreport")
