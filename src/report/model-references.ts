/** The publications of the built-in matrices, properties and models. */

/** The reference-list entries, by in-text citation. */
// biome-ignore format: one publication per line
export const MODEL_REFERENCES = {
  "Abascal et al. 2007": "Abascal F, Posada D, Zardoya R. 2007. Mol Biol Evol 24:1–5.",
  "Adachi and Hasegawa 1996": "Adachi J, Hasegawa M. 1996. J Mol Evol 42:459–468.",
  "Adachi et al. 2000": "Adachi J, Waddell PJ, Martin W, Hasegawa M. 2000. J Mol Evol 50:348–358.",
  "Baños et al. 2024": "Baños H, Wong TKF, Daneau J, Susko E, Minh BQ, Lanfear R, Brown MW, Eme L, Roger AJ. 2024. Mol Biol Evol 41:msae174.",
  "Braun 2018": "Braun EL. 2018. Bioinformatics 34:i350–i356.",
  "Chou and Fasman 1978": "Chou PY, Fasman GD. 1978. Adv Enzymol 47:45–148.",
  "Dang et al. 2010": "Dang CC, Le QS, Gascuel O, Le VS. 2010. BMC Evol Biol 10:99.",
  "Dayhoff et al. 1978": "Dayhoff MO, Schwartz RM, Orcutt BC. 1978. Atlas of Protein Sequence and Structure 5(Suppl 3):345–352.",
  "Dimmic et al. 2002": "Dimmic MW, Rest JS, Mindell DP, Goldstein RA. 2002. J Mol Evol 55:65–73.",
  "Fauchère et al. 1988": "Fauchère JL, Charton M, Kier LB, Verloop A, Pliska V. 1988. Int J Pept Protein Res 32:269–278.",
  "Goldman and Yang 1994": "Goldman N, Yang Z. 1994. Mol Biol Evol 11:725–736.",
  "Grantham 1974": "Grantham R. 1974. Science 185:862–864.",
  "Henikoff and Henikoff 1992": "Henikoff S, Henikoff JG. 1992. Proc Natl Acad Sci USA 89:10915–10919.",
  "Jones et al. 1992": "Jones DT, Taylor WR, Thornton JM. 1992. Comput Appl Biosci 8:275–282.",
  "Klein et al. 1984": "Klein P, Kanehisa M, DeLisi C. 1984. Biochim Biophys Acta 787:221–226.",
  "Kosiol and Goldman 2005": "Kosiol C, Goldman N. 2005. Mol Biol Evol 22:193–199.",
  "Kosiol and Goldman 2011": "Kosiol C, Goldman N. 2011. J Mol Biol 411:910–923.",
  "Kyte and Doolittle 1982": "Kyte J, Doolittle RF. 1982. J Mol Biol 157:105–132.",
  "Le and Gascuel 2008": "Le SQ, Gascuel O. 2008. Mol Biol Evol 25:1307–1320.",
  "Le and Vinh 2020": "Le TK, Vinh LS. 2020. J Mol Evol 88:445–452.",
  "Le et al. 2008": "Le SQ, Gascuel O, Lartillot N. 2008. Bioinformatics 24:2317–2323.",
  "Le et al. 2012": "Le SQ, Dang CC, Gascuel O. 2012. Mol Biol Evol 29:2921–2936.",
  "Le et al. 2017": "Le VS, Dang CC, Le QS. 2017. BMC Evol Biol 17:136.",
  "Minh et al. 2021": "Minh BQ, Dang CC, Vinh LS, Lanfear R. 2021. Syst Biol 70:1046–1060.",
  "Müller and Vingron 2000": "Müller T, Vingron M. 2000. J Comput Biol 7:761–776.",
  "Nickle et al. 2007": "Nickle DC, Heath L, Jensen MA, Gilbert PB, Mullins JI, Kosakovsky Pond SL. 2007. PLoS One 2:e503.",
  "Rota-Stabelli et al. 2009": "Rota-Stabelli O, Yang Z, Telford MJ. 2009. Mol Phylogenet Evol 52:268–272.",
  "Sneath 1966": "Sneath PHA. 1966. J Theor Biol 12:157–195.",
  "Veerassamy et al. 2003": "Veerassamy S, Smith A, Tillier ERM. 2003. J Comput Biol 10:997–1010.",
  "Wang et al. 2018": "Wang HC, Minh BQ, Susko E, Roger AJ. 2018. Syst Biol 67:216–235.",
  "Whelan and Goldman 2001": "Whelan S, Goldman N. 2001. Mol Biol Evol 18:691–699.",
  "Yang 1994": "Yang Z. 1994. J Mol Evol 39:306–314.",
  "Yang 1995": "Yang Z. 1995. Genetics 139:993–1005.",
  "Yang et al. 1998": "Yang Z, Nielsen R, Hasegawa M. 1998. Mol Biol Evol 15:1600–1611.",
  "Zimmerman et al. 1968": "Zimmerman JM, Eliezer N, Simha R. 1968. J Theor Biol 21:170–201.",
} as const;

type Publication = keyof typeof MODEL_REFERENCES;

/** Adds `publication` to the reference list, and returns its in-text citation, such as `Braun 2018`. */
export type CiteModel = (publication: Publication) => string;

/** Each publication, followed by the names of the built-in matrices and properties that it introduced. */
const PUBLISHED_NAMES: readonly (readonly [Publication, ...string[]])[] = [
  ["Abascal et al. 2007", "mtART"],
  ["Adachi and Hasegawa 1996", "mtREV"],
  ["Adachi et al. 2000", "cpREV"],
  ["Baños et al. 2024", "EAL", "ELM"],
  ["Chou and Fasman 1978", "helix-propensity", "sheet-propensity"],
  ["Dang et al. 2010", "FLU"],
  ["Dayhoff et al. 1978", "Dayhoff"],
  ["Dimmic et al. 2002", "rtREV"],
  ["Fauchère et al. 1988", "width"],
  ["Grantham 1974", "volume", "polarity", "composition"],
  ["Henikoff and Henikoff 1992", "Blosum62"],
  ["Jones et al. 1992", "JTT"],
  ["Klein et al. 1984", "charge"],
  ["Kosiol and Goldman 2005", "DCMut", "JTTDCMut"],
  ["Kyte and Doolittle 1982", "hydropathy"],
  ["Le and Gascuel 2008", "LG"],
  ["Le and Vinh 2020", "FLAVI"],
  ["Le et al. 2012", "LG4M", "LG4X"],
  ["Le et al. 2017", "mtInv", "mtMet", "mtVer"],
  ["Minh et al. 2021", "Q.bird", "Q.insect", "Q.mammal", "Q.pfam", "Q.plant", "Q.yeast"],
  ["Müller and Vingron 2000", "VT"],
  ["Nickle et al. 2007", "HIVb", "HIVw"],
  ["Rota-Stabelli et al. 2009", "mtZOA"],
  ["Sneath 1966", "aromaticity"],
  ["Veerassamy et al. 2003", "PMB"],
  ["Whelan and Goldman 2001", "WAG"],
  ["Yang et al. 1998", "mtMAM"],
  ["Zimmerman et al. 1968", "isoelectric-point"],
];

/** Returns the publication of the built-in matrix or property `name`, if it is one. */
export function findPublication(name: string): Publication | undefined {
  return PUBLISHED_NAMES.find(([, ...names]) => names.includes(name))?.[0];
}
