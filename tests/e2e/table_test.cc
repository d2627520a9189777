// Tables in and out: --labels, --show, --columns and --format.
#include <fstream>

#include "nlohmann/json.hpp"
#include "tests/e2e/cli_fixture.h"

namespace demilog::testing {
namespace {

class TableTest : public CliTest {
 protected:
  Arguments AddWith(const std::string& table) const {
    return {"add", "c", a_, b_, "--replace", "--labels", folder_.Write("labels", table)};
  }

  const std::string a_ = Genome("a.fa", 1);
  const std::string b_ = Genome("b.fna.gz", 2);
};

std::string ToUtf16(std::u16string_view text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

TEST_F(TableTest, LabelsAreReadAsSpreadsheetsSaveThem) {
  for (const std::string& table : std::initializer_list<std::string>{
           "name\thost\tnote\na\tApis, \u00e9\tsaid \"hi\"\nb\t\ttwo lines\n",
           ("\ufeffName,host,note,,\r\na,\"Apis, \u00e9\",\"said "
            "\"\"hi\"\"\",,\r\n,,,,\r\nb,,\"two\r\nlines\",,"),
           "sep=;\rhost;name;note\rApis, \u00e9; a ;\"said \"\"hi\"\"\"\r;b;two lines\r",
           ",host,note\ngenomes/a.fa,\"Apis, \u00e9\",\"said \"\"hi\"\"\"\nb.fna.gz,,two lines\n",
           ToUtf16(u"\ufeff\taccession\thost\tnote\r\n\ta\tApis, \u00e9\t\"said "
                   u"\"\"hi\"\"\"\r\n\tb\t\ttwo lines\r\n")}) {
    EXPECT_EQ(Try(AddWith(table)).err, "Stored 2 sketches in collection \"c\"\n") << table;
    EXPECT_EQ(Run({"list", "c", "--show", "host", "--show", "note", "--columns", "name,host,note"}),
              "name\thost\tnote\na\tApis, \u00e9\tsaid \"hi\"\nb\t\ttwo lines\n");
    Run({"drop", "c"});
  }
}

TEST_F(TableTest, ThousandsMayBePartedBesideADecimalComma) {
  Run(AddWith("name;q\na;1.200,25\nb;3 400,5\n"));
  EXPECT_EQ(Run({"list", "c", "--show", "q", "--columns", "q"}), "q\n1200.25\n3400.5\n");
}

TEST_F(TableTest, LabelsAreReadAsOtherProgramsWriteThem) {
  const std::string rule(30, '-');
  const std::string from_checkm = rule + "\n  Bin Id   host        q\n" + rule +
                                  "\n  a        honey bee   98.5\n  b        wasp        7\n" +
                                  rule;
  const std::string from_r =
      "\"\",\"sample\",\"host\",\"q\"\n\"1\",\"a\",\"honey bee\",98.5\n\"2\",\"b\",\"wasp\",7\n";
  for (const std::string& table : std::initializer_list<std::string>{
           "Survey, spring\n\nname,host,q\na,honey bee,98.5\nb,wasp,7\n",
           "Survey, spring, north;;\n;;\nwho;host;q\na;honey bee;98,5\nb;wasp;7\n",
           "## See the README, please\n#who\thost\tq\na\thoney bee\t98.5\nb\twasp\t7\n",
           "\"host\" \"q\"\n\"a\" \"honey bee\" 98.5\n\"b\" \"wasp\" 7\n",
           "host\tq\na\thoney bee\t98.5\nb\twasp\t7\n", from_r,
           "name,host,q\na,honey bee,98.5\nb,wasp,7\na,honey bee,98.5\nother,caf\xe9,1\n",
           from_checkm}) {
    Run(AddWith(table));
    EXPECT_EQ(Run({"list", "c", "--show", "host", "--show", "q", "--columns", "name,host,q"}),
              "name\thost\tq\na\thoney bee\t98.5\nb\twasp\t7\n")
        << table;
    Run({"drop", "c"});
  }
}

TEST_F(TableTest, AStrayQuoteInTsvIsText) {
  Run(AddWith("name\tnote\tsize\na\t\"rough\t6\"\nb\tplate 12\"\t\"R said \\\"hi\\\"\"\n"));
  EXPECT_EQ(Run({"list", "c", "--show", "note", "--show", "size", "--columns", "note,label_size"}),
            "note\tlabel_size\n\"rough\t6\"\nplate 12\"\tR said \"hi\"\n");
}

TEST_F(TableTest, RowsMatchAccessionsAsPeopleWriteThem) {
  for (const char* name : {"GCF_000005845.2_ASM584v2_genomic", "GCA_000000002.1",
                           "GCF_000000003.1_x", "NC_000913.3 E. coli", "SRR000001_bin2"}) {
    Run({"add", "c", a_, "--name", name});
  }
  Run({"label", "c", "--labels",
       folder_.Write(
           "gtdb.tsv",
           "RS_GCF_000005845.2\td__B;s__one\nGB_GCA_000000002\td__B;s__two\nGCF_000000003.10\td__B;"
           "s__no\nNC_000913.3\td__B;s__four\nSRR000001_bin1\td__B;s__no\n")});
  const std::string table = Run(
      {"list", "c", "--show", "taxonomy", "--where", "taxonomy!=x", "--columns", "name,taxonomy"});
  EXPECT_THAT(absl::StrSplit(table, '\n').operator std::vector<std::string>(),
              ::testing::UnorderedElementsAre(
                  "name\ttaxonomy", "GCF_000005845.2_ASM584v2_genomic\td__B;s__one",
                  "GCA_000000002.1\td__B;s__two", "GCF_000000003.1_x\t",
                  "NC_000913.3 E. coli\td__B;s__four", "SRR000001_bin2\t", ""));
}

TEST_F(TableTest, ColumnsAreChosenFromAWideTableOfAnyLength) {
  const std::string path = folder_.Path("wide.tsv");
  std::string cells;
  for (int i = 0; i < 100; ++i) absl::StrAppend(&cells, "c", i, "\t");
  {
    std::ofstream file(path);
    file << cells << "isolate\n";
    for (int i = 0; i < 200'000; ++i) file << cells << "other" << i << "\n";
    file << cells << "b\n";
  }
  Run({"add", "c", a_, b_});
  ExpectOneLineError(
      {"label", "c", "--labels", folder_.Write("short.tsv", cells + "name\n" + cells + "a\n")},
      "choose some with --label-columns");
  const PeakMeter peak;
  Process labelling =
      peak.Start("demilog", {"--server", server_.address(), "label", "c", "--labels", path,
                             "--key-column", "Isolate", "--label-columns", "c7,c99"});
  EXPECT_THAT(labelling.Wait().err, HasSubstr("Changed the labels of 1 sketch"));
  EXPECT_TRUE(kIsSanitized || peak.bytes() < 80e6) << peak.bytes();
  RecordProperty("peak_bytes", absl::StrCat(peak.bytes()));
  EXPECT_EQ(Run({"list", "c", "--show", "c7", "--show", "c8", "--show", "file", "--columns",
                 "file,c7,c8"}),
            "file\tc7\tc8\na.fa\t\t\nb.fna.gz\tc7\t\n");
}

TEST_F(TableTest, ADoubtfulTableIsRefusedOrRemarkedOn) {
  ExpectOneLineError(AddWith("name,host\na,Apis, mellifera\n"),
                     "line 2: \"mellifera\" is in a column with no heading");
  ExpectOneLineError(AddWith("name,host\na,x\na,y\n"), "line 3: \"a\" is on line 2 too");
  ExpectOneLineError(AddWith("name,host\na,\"x\nb,y\n"), "line 2: a quote is never closed");
  ExpectOneLineError(AddWith("name,host\na,caf\xe9\n"), "save the table as CSV UTF-8");
  ExpectOneLineError(AddWith("name,host\nx,bee\n"), "labels: no row names any input");
  ExpectOneLineError(AddWith("a,bee\nb,wasp\n"), "the table has no header");
  ExpectOneLineError(AddWith("PK\3\4"), "Excel workbook");
  ExpectOneLineError(AddWith("name,x,x\na,1,2\n"), "repeats");
  EXPECT_THAT(Column(Run({"list"}), "name"), IsEmpty());
  EXPECT_THAT(Try(AddWith("name,host\na,x\nbee,y\n")).err,
              ::testing::AllOf(HasSubstr("no row for 1 sketch"),
                               HasSubstr("1 row names no input, such as \"bee\" on line 3")));
}

TEST_F(TableTest, NoNameOrLabelBecomesAFormulaOrBreaksOut) {
  Run({"add", "c", a_, "--name", "=1+1", "--label", "@key= -2,\"x\";=3", "--label", "ani=\\"});
  const Arguments search = {"search",  "c",         a_,
                            "--show",  "@key",      "--show",
                            "ani",     "--columns", "reference,@key,label_ani,ani,depth",
                            "--format"};
  const auto in = [&](const char* format) {
    Arguments arguments = search;
    arguments.emplace_back(format);
    return Run(arguments);
  };
  EXPECT_EQ(in("csv"),
            "reference,'@key,label_ani,ani,depth\n'=1+1,\" '-2,\"\"x\"\";'=3\",\\,1.000000,NA\n");
  EXPECT_EQ(nlohmann::json::parse(in("jsonl")), (nlohmann::json{{"reference", "=1+1"},
                                                                {"@key", " -2,\"x\";=3"},
                                                                {"label_ani", "\\"},
                                                                {"ani", 1.0},
                                                                {"depth", nullptr}}));
  EXPECT_THAT(Column(in("tsv"), "reference"), ElementsAre("=1+1"));
  EXPECT_EQ(nlohmann::json::parse(Run({"list", "c", "--format", "jsonl"}))["labels"]["ani"], "\\");
  ExpectOneLineError({"list", "c", "--columns", "name,ani"}, "there are name,ordinal,size,labels");
}

TEST_F(TableTest, PairsShowTheLabelsOfBothSides) {
  Run({"add", "c", Virus("dwv"), Virus("vdv1")});
  const Arguments columns = {"--show", "bases", "--columns", "query_bases,ref_bases"};
  for (Arguments command : {Arguments{"pairs", "c"}, {"dist", Virus("dwv"), Virus("vdv1")}}) {
    command.insert(command.end(), columns.begin(), columns.end());
    EXPECT_EQ(Run(command), "query_bases\tref_bases\n10140\t10112\n");
  }
}

TEST_F(TableTest, AMistypedLabelGetsAWarning) {
  Run({"add", "c", Virus("vdv1dwv5")});
  Run({"add", "c", Virus("vdv1"), "--label", "host=bee"});
  for (Arguments command : {Arguments{"list", "c"},
                            {"pairs", "c"},
                            {"search", "c", Virus("vdv1dwv5")},
                            {"compare", "c", Virus("vdv1dwv5")}}) {
    command.insert(command.end(), {"--show", "host"});
    EXPECT_EQ(Try(command).err, "") << command[0];
    command.insert(command.end(), {"--show", "hots"});
    EXPECT_EQ(Try(command).err, "warning: no row has the label \"hots\" that --show names\n");
  }
  for (const char* command : {"list", "pairs", "cluster", "export"}) {
    EXPECT_THAT(Try({command, "c", "--where", "host=wasp"}).err,
                HasSubstr("warning: no sketch of collection \"c\" passes --where\n"));
    ExpectOneLineError(
        {command, "c", "--where", "hots!=bee"},
        "\"hots\" that --where names; the known keys are bases, contigs, file, gc, host");
    EXPECT_THAT(Try({command, "c", "--where", "host=bee"}).err, Not(HasSubstr("warning")));
  }
  EXPECT_THAT(Try({"search", "c", Virus("vdv1dwv5"), "--where", "host=wasp"}).err,
              HasSubstr("virus_vdv1dwv5: no hit that passes --where, down to"));
}

TEST_F(TableTest, AClosedPipeEndsItQuietly) {
  std::string records;
  for (int i = 0; i < 300; ++i) records += absl::StrCat(">r", i, "\n", RandomBases(i, 200), "\n");
  Run({"add", "c", folder_.Write("many.fa", records), "--per-record"});
  const Finished finished =
      Process("/bin/sh", {"-c", R"("$0" --server "$1" pairs c --min-matches 0 | head -n 1)",
                          ProgramFolder() / "demilog", server_.address()})
          .Wait();
  EXPECT_THAT(finished.out, ::testing::StartsWith("query\t"));
  EXPECT_EQ(finished.err, "");
}

TEST_F(TableTest, HelpListsTheCommandsFirstAndEachHasAnExample) {
  EXPECT_THAT(Run({"--help"}), ::testing::ContainsRegex("\n  sketch .*\n  status .*--server"));
  for (const char* command : {"sketch", "dist", "add", "search", "compare", "pairs", "cluster",
                              "list", "export", "label", "merge", "remove", "drop", "status"}) {
    EXPECT_THAT(Run({command, "--help"}),
                ::testing::ContainsRegex(absl::StrCat("Example:\n *demilog ", command)));
  }
}

}  // namespace
}  // namespace demilog::testing
