package layouttensor
import ("testing";"syscall";"fmt";"time";"slices";"runtime";"os"
"github.com/layouttensor/layouttensor/device"
"github.com/layouttensor/layouttensor/ops"
"github.com/layouttensor/layouttensor/tensor"
)
func use() (int64, time.Duration) { var r syscall.Rusage; syscall.Getrusage(0,&r); return r.Minflt, time.Duration(r.Utime.Nano()+r.Stime.Nano()) }
func TestXDrop(t *testing.T){
 if os.Getenv("NOTHP")!="" { syscall.Syscall6(syscall.SYS_PRCTL,41,1,0,0,0,0) }
 for _,n:=range []int{64,256,1024,2048,4096}{
  x:=tensor.Ones[float32](device.CPU(),n,n)
  for _,mode:=range []string{"rel","drop","T"} {
   calls:=min(5000,max(60,(1<<28)/(n*n))); if mode=="T" {calls/=12}
   var ts []time.Duration; var m0,m1 runtime.MemStats; runtime.ReadMemStats(&m0)
   f0,c0:=use()
   for range calls { s:=time.Now(); switch mode {case "rel": x.Clone().Release(); case "drop": x.Clone(); case "T": x.T().Clone().Release()}; ts=append(ts,time.Since(s)) }
   f1,c1:=use(); runtime.ReadMemStats(&m1)
   if n==4096&&mode=="drop" {fmt.Println(ts[:30])}
   slices.Sort(ts)
   fmt.Println(n,mode,"min",ts[0],"med",ts[len(ts)/2],"cpu",(c1-c0)/time.Duration(calls),"faults",float64(f1-f0)/float64(calls),"gcs",m1.NumGC-m0.NumGC,"/",calls,"sysMB",(m1.HeapSys-m1.HeapReleased)>>20)
  }
  x.Release()
 }
}
func best(name string, f func()) { b:=time.Hour; var ts []time.Duration; for range 600 { s:=time.Now(); for range 500 {f()}; d:=time.Since(s); b=min(b,d); ts=append(ts,d)}; slices.Sort(ts); fmt.Println(name,"min",b/500,"med",ts[300]/500, "allocs",testing.AllocsPerRun(100,f)) }
func TestXTiny(t *testing.T){
 x,y:=tensor.Ones[float32](device.CPU(),1024),tensor.Ones[float32](device.CPU(),1024)
 m:=x.Reshape(32,32); row:=x.Slice(tensor.Until(32))
 best("add",func(){o:=ops.Add(x,y); o.Err(); o.Release()})
 s4,t4:=tensor.Ones[float32](device.CPU(),4),tensor.Ones[float32](device.CPU(),4); best("add4",func(){o:=ops.Add(s4,t4); o.Err(); o.Release()})
 best("add_drop",func(){ops.Add(x,y)})
 best("addscalar",func(){ops.AddScalar(x,1).Release()})
 best("addrow",func(){ops.Add(m,row).Release()})
 best("neg",func(){ops.Neg(x).Release()})
 best("sum",func(){ops.Sum(x).Release()})
 best("zeros",func(){tensor.Zeros[float32](device.CPU(),1024).Release()})
 best("T",func(){m.T()})
 best("reshape",func(){m.Reshape(-1)})
 best("select",func(){m.Select(0,3)})
 best("map",func(){ops.Map(row,func(v float32)float32{return v}).Release()})
 best("at",func(){m.At(3,4)})
 best("set",func(){m.Set(1,3,4)})
}
func BenchmarkXAdd(b *testing.B){ x,y:=tensor.Ones[float32](device.CPU(),4),tensor.Ones[float32](device.CPU(),4); for b.Loop(){o:=ops.Add(x,y); o.Err(); o.Release()} }
func BenchmarkXDrop(b *testing.B){ x,y:=tensor.Ones[float32](device.CPU(),1024),tensor.Ones[float32](device.CPU(),1024); for b.Loop(){ops.Add(x,y)} }
func BenchmarkXSum(b *testing.B){ x:=tensor.Ones[float32](device.CPU(),1024); for b.Loop(){ops.Sum(x).Release()} }
